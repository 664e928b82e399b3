import numpy as np
import paddle.fluid as fluid
from given import base, feed, floats, generator, hidden, ints, options, tensor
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


@options(gradients=False)
def case_yolo_box_with_sizes_declared_as_int64():
    sizes = layers.data("sizes", [2], dtype="int64")
    feed(sizes, np.array([[64, 48]], "int32"))
    return layers.yolo_box(floats(1, 7, 2, 2), sizes, [10, 13], 2, 0.3, 32, False, scale_x_y=1.2)


@options(gradients=False)
def case_yolo_box_with_sizes_declared_as_floats():
    sizes = layers.data("sizes", [2], dtype="float32")
    feed(sizes, np.array([[64, 48]], "int32"))
    return layers.yolo_box(floats(1, 7, 2, 2), sizes, [10, 13], 2, 0.3, 32)


@options(tolerance=1e-4)
def case_yolo_loss():
    truth = layers.cast(ints(2, 3, 4, low=1, high=9), "float32") / 10
    labels = ints(2, 3, high=2, dtype="int32")
    return layers.yolov3_loss(floats(2, 14, 2, 2), truth, labels, [10, 13, 16, 30], [0, 1], 2, 0.7, 32)


def corners(*shape, size=1.0, smallest=0.2, key=0):
    """Boxes that overlap often, as an array."""
    low = generator(key).uniform(0, 0.45, (*shape, 2))
    return np.concatenate([low, low + generator(key + 99).uniform(smallest, 0.5, low.shape)], -1) * size


def per_image(lengths, **more):
    return tensor(corners(sum(lengths), **more), lengths=lengths)


def any_rows(results):
    """1.x declared a number of rows that the result does not have."""
    for result in results if isinstance(results, (list, tuple)) else [results]:
        result.desc.set_shape([-1, *result.shape[1:]])
    return results


def image_info():
    return tensor([[60, 64, 1.0], [64, 56, 2.0]])


def anchors():
    return layers.anchor_generator(floats(2, 3, 4, 4), [16, 32.0], [0.5, 1], [1.0] * 4, [16, 16])


@options(gradients=False)
def case_anchors():
    features, image = floats(1, 2, 3, 3), floats(1, 3, 9, 9)
    return (
        anchors(),
        layers.anchor_generator(features, 8, 2, stride=(4.0, 2.0), offset=0),
        layers.density_prior_box(features, image, [2, 1], [2, 4], [1, 2], clip=True),
        layers.density_prior_box(features, image, [2], [3.0], [1.0], steps=[2, 3], flatten_to_2d=True),
    )


@options(gradients=False)
def case_box_arithmetic():
    truth = per_image([2, 3], size=90)
    return (
        layers.box_clip(truth, image_info()),
        layers.iou_similarity(truth, boxes(4) * 90),
        layers.box_coder(boxes(4) * 90, [0.1] * 4, truth),
        layers.polygon_box_transform(floats(2, 8, 3, 3)),
        layers.box_decoder_and_assign(boxes(5) * 50, floats(4, low=0.1), floats(5, 12), floats(5, 3), 1),
    )


def case_multiclass_nms():
    found, scores = tensor(corners(2, 12)), floats(2, 3, 12, low=0, high=1)
    by_class = tensor(corners(8, 3, size=40), lengths=[3, 5]), floats(8, 3, low=0, lengths=[3, 5])
    return (
        any_rows(layers.multiclass_nms(found, scores, 0.3, 8, 6)),
        any_rows(layers.multiclass_nms(found, scores, 0.0, -1, -1, 0.6, nms_eta=0.8, background_label=-1)),
        any_rows(layers.multiclass_nms(found, scores, 2.0, 8, 6)),
        layers.multiclass_nms(*by_class, score_threshold=0.3, nms_top_k=-1, keep_top_k=5, normalized=False),
        any_rows(fluid.contrib.multiclass_nms2(found, scores, 0.3, 8, 6, return_index=True)),
        layers.shape(fluid.contrib.multiclass_nms2(found, scores, 2.0, 8, 6))[:1],
        layers.shape(fluid.contrib.multiclass_nms2(found, scores, 2.0, 8, 6, return_index=hidden(False)))[:1],
    )


def case_other_suppressions():
    found, scores = tensor(corners(2, 12)), floats(2, 3, 12, low=0, high=1)
    return [
        any_rows(result)
        for result in (
            layers.locality_aware_nms(tensor(corners(1, 12)), floats(1, 1, 12, low=0), 0.3, 8, 6),
            layers.matrix_nms(found, scores, 0.3, 0.2, 8, 6),
            layers.matrix_nms(found, scores, 0.3, 0.2, 8, 6, True, background_label=-1, return_index=True),
        )
    ]


def ssd_head():
    maps = [floats(2, 3, size, size, batched=True) for size in (4, 2, 1)]
    return layers.multi_box_head(
        maps, floats(2, 3, 32, 32), 32, 4, [[2.0], [2.0, 3.0], 2.0], 20, 90, clip=True
    )


@options(tolerance=1e-4)
def case_ssd_trains():
    locations, scores = floats(2, 40, 4, batched=True), floats(2, 40, 4, batched=True)
    priors, variances = tensor(corners(40, key=1)), floats(40, 4, low=0.5)
    truth, labels = per_image([2, 3]), ints(5, 1, low=1, dtype="int32", lengths=[2, 3])
    truth.stop_gradient = priors.stop_gradient = variances.stop_gradient = True
    return (
        layers.ssd_loss(locations, scores, truth, labels, priors, variances),
        layers.ssd_loss(
            locations,
            scores,
            truth,
            labels,
            priors,
            [1.0] * 4,
            1,
            0.4,
            1.5,
            0.3,
            2.0,
            0.5,
            "bipartite",
            normalize=False,
        ),
    )


def case_ssd_detects():
    head = ssd_head()
    return (
        any_rows(layers.detection_output(*head, keep_top_k=9)),
        any_rows(layers.detection_output(*head, background_label=2, keep_top_k=5, return_index=True)),
    )


def case_ssd_head_with_sizes():
    image, maps = floats(2, 3, 32, 32), [floats(2, 3, 4, 4), floats(2, 3, 2, 2)]
    return (
        layers.multi_box_head(
            maps,
            image,
            32,
            3,
            [2.0, 3.0],
            None,
            None,
            [4.0, [8.0, 9.0]],
            [6.0, [12.0, 13.0]],
            [8, 16],
            kernel_size=3,
            pad=1,
        ),
        layers.multi_box_head(maps[:1], image, 32, 3, [[2.0]], min_sizes=[4.0], max_sizes=[8.0]),
    )


@options(gradients=False)
def case_matching():
    similarity = floats(5, 6, low=0, high=1, lengths=[2, 3])
    matches, distances = layers.bipartite_match(similarity)
    negatives = tensor([[0], [3], [1]], "int32", lengths=[2, 1])
    return (
        matches,
        distances,
        layers.bipartite_match(similarity, "per_prediction", 0.6),
        layers.target_assign(floats(5, 6, 4, lengths=[2, 3]), matches),
        layers.target_assign(ints(5, 1, 1, dtype="int32", lengths=[2, 3]), matches, negatives, 7),
    )


@options(gradients=False)
def case_mean_average_precision():
    classes = [[1], [2], [1], [2], [1]]
    truth = np.hstack([classes, corners(5)])
    found = np.hstack([classes, [[0.9], [0.8], [0.7], [0.6], [0.5]], corners(5)[[0, 0, 2, 3, 1]]])
    found, truth = tensor(found, lengths=[2, 3]), tensor(truth, lengths=[2, 3])
    return [
        layers.detection.detection_map(found, truth, 3, 0, 0.7, ap_version=v) for v in ("integral", "11point")
    ]


def ground_truth():
    truth = per_image([2, 3], size=30, smallest=0.35)
    truth.stop_gradient = True
    return truth, ints(5, 1, low=1, dtype="int32", lengths=[2, 3]), tensor([[0]] * 5, "int32", lengths=[2, 3])


def proposals(**more):
    scores, deltas = floats(2, 4, 4, 4, low=0, high=1), floats(2, 16, 4, 4, low=-0.3, high=0.3)
    return layers.generate_proposals(scores, deltas, image_info(), *anchors(), 40, 12, min_size=8.0, **more)


def case_proposals():
    return proposals(), proposals(nms_thresh=0.7, eta=0.9, return_rois_num=True)


def case_rpn_targets():
    truth, _, crowd = ground_truth()
    boxes, variances = (layers.reshape(part, [-1, 4]) for part in anchors())
    return layers.rpn_target_assign(
        floats(2, 64, 4), floats(2, 64, 1), boxes, variances, truth, crowd, image_info(), 16, use_random=False
    )


def case_retinanet_trains():
    truth, labels, crowd = ground_truth()
    boxes, variances = (layers.reshape(part, [-1, 4]) for part in anchors())
    assigned = layers.retinanet_target_assign(
        floats(2, 64, 4), floats(2, 64, 3), boxes, variances, truth, labels, crowd, image_info(), 3
    )
    return assigned, layers.sigmoid_focal_loss(assigned[0], assigned[2], layers.reduce_sum(assigned[5]))


def case_focal_loss():
    labels = tensor([[-1], [0], [1], [3]], "int32")
    return layers.sigmoid_focal_loss(floats(4, 3), labels, tensor([0], "int32"), gamma=1.5, alpha=0.4)


def case_retinanet_detects():
    deltas, scores = ([floats(2, n, 4, low=0, high=1) for n in (6, 3)] for _ in range(2))
    levels = [tensor(corners(n, size=60, key=n)) for n in (6, 3)]
    return any_rows(
        layers.retinanet_detection_output(deltas, scores, levels, image_info(), 0.3, keep_top_k=7)
    )


def case_faster_rcnn_head():
    truth, labels, crowd = ground_truth()
    sampled = layers.generate_proposal_labels(
        proposals()[0], labels, crowd, truth, image_info(), 8, fg_thresh=0.5, class_nums=4, use_random=False
    )
    features = layers.roi_align(floats(2, 3, 4, 4), sampled[0], 2, 2, 1 / 16, 0)
    return sampled, layers.smooth_l1(layers.fc(features, 16), *sampled[2:])


def case_a_later_stage_of_a_cascade():
    truth, labels, _ = ground_truth()
    crowd = tensor([[0], [1], [0], [0], [1]], "int32", lengths=[2, 3])
    given, options = (labels, crowd, truth, image_info(), 16), {"class_nums": 2, "is_cls_agnostic": True}
    first = layers.generate_proposal_labels(proposals()[0], *given, use_random=False, **options)[0]
    moved = layers.lod_reset(first * 0.9 + layers.fc(first, 4) * 0.01, first)
    return layers.generate_proposal_labels(moved, *given, fg_thresh=0.5, is_cascade_rcnn=True, **options)


def case_mask_targets():
    truth, labels, crowd = ground_truth()
    sampled = layers.generate_proposal_labels(
        proposals()[0], labels, crowd, truth, image_info(), 8, class_nums=4, use_random=False
    )
    triangles = corners(5, size=30, smallest=0.35)[:, [0, 1, 2, 1, 2, 3]].reshape(-1, 2).astype("float32")
    polygons = base.create_lod_tensor(triangles, [[2, 3], [1] * 5, [3] * 5], base.CPUPlace())
    polygons = feed(fluid.data("polygons", [-1, 2], lod_level=3), polygons)
    return layers.generate_mask_labels(image_info(), labels, crowd, polygons, sampled[0], sampled[1], 4, 4)


def case_feature_pyramid():
    regions, scores = zip(proposals(), proposals())
    best = layers.collect_fpn_proposals(list(regions), list(scores), 2, 3, 15)
    return any_rows(best), layers.distribute_fpn_proposals(best, 2, 3, 3, 20)


def regions():
    found = per_image([2, 3], size=16)
    found.stop_gradient = True
    return found


def case_region_pools():
    features, offsets = floats(2, 8, 8, 8), tensor([0, 1, 5])
    plain = tensor(corners(5, size=16))
    plain.stop_gradient = True
    return (
        layers.roi_align(features, regions(), 2, 3, 0.5),
        layers.roi_align(features, plain, 2, 2, 0.5, 2, rois_lod=offsets),
        layers.roi_pool(features, regions(), pooled_height=2, pooled_width=3, spatial_scale=0.5),
        layers.roi_pool(features, plain, 2, 2, 0.5, offsets),
        layers.psroi_pool(features, regions(), 2, 0.5, 2, 2),
    )


def case_deformable_pool():
    features, shifts = floats(2, 8, 8, 8), floats(5, 2, 2, 2)
    return [
        layers.deformable_roi_pooling(features, regions(), shifts, False, 0.5, [1, 1], 2, 2, None, 2),
        layers.deformable_roi_pooling(features, regions(), shifts, True, 0.5, [1, 1], 1, 2, [2, 2]),
    ]


@options(tolerance=1e-4)
def case_precise_pool():
    features = floats(2, 3, 8, 8)
    return (
        layers.prroi_pool(features, per_image([2, 3], size=16), 0.6, 2, 3),
        layers.prroi_pool(features, tensor(corners(5, size=16)), 0.5, 2, 2, tensor([4, 1])),
    )
