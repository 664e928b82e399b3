from given import floats, ints, options, tensor
from paddle.fluid import layers


def boxes(count):
    corners = floats(count, 2, low=0.0, high=0.5)
    return layers.concat([corners, corners + floats(count, 2, low=0.1, high=0.5)], axis=1)


@options(gradients=False)
def case_priors_and_codes():
    priors = layers.prior_box(
        floats(1, 2, 3, 3), floats(1, 3, 9, 9), [2.0], [4.0], [2.0], flip=True, clip=True
    )
    codes = layers.box_coder(boxes(3), [0.1, 0.1, 0.2, 0.2], boxes(2))
    return (
        priors,
        codes,
        layers.box_coder(boxes(3), [0.1] * 4, floats(3, 2, 4), "decode_center_size", False, None, 1),
    )


@options(gradients=False)
def case_iou():
    return layers.iou_similarity(boxes(3), boxes(4)), layers.iou_similarity(
        boxes(3) * 20, boxes(2) * 20, False
    )


@options(gradients=False)
def case_yolo_box():
    return layers.yolo_box(
        floats(2, 14, 2, 2), tensor([[64, 48], [32, 32]], "int32"), [10, 13, 16, 30], 2, 0.3, 32
    )


@options(tolerance=1e-4)
def case_yolo_loss():
    truth = layers.cast(ints(2, 3, 4, low=1, high=9), "float32") / 10
    labels = ints(2, 3, high=2, dtype="int32")
    return layers.yolov3_loss(floats(2, 14, 2, 2), truth, labels, [10, 13, 16, 30], [0, 1], 2, 0.7, 32)
