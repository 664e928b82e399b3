"""Helpers that take another way outside a graph, or whose operator may be handed fewer inputs there."""

import paddle.fluid as fluid
from given import floats, ints, tensor
from paddle.fluid import layers


def case_boxes():
    with fluid.dygraph.guard():
        boxes, scores = floats(2, 8, 4, low=0), floats(2, 3, 8, low=0)
        features, regions = floats(2, 2, 8, 8), tensor([[0, 0, 4, 4.0], [1, 1, 6, 5]])
        return (
            layers.multiclass_nms(boxes, scores, 0.3, 5, 4),
            layers.matrix_nms(boxes, scores, 0.3, 0.1, 5, 4),
            layers.anchor_generator(features, [16.0], [0.5, 1], stride=[16, 16]),
            layers.iou_similarity(regions, regions + 1, False),
            layers.roi_align(features, regions, 2, 2, rois_lod=tensor([0, 1, 2])),
            layers.prroi_pool(features, regions, 1.0, 2, 2, tensor([1, 1])),
        )


def case_ctc():
    with fluid.dygraph.guard():
        lengths, labels = tensor([3, 4]), ints(2, 2, dtype="int32")
        return (
            layers.warpctc(floats(4, 2, 5), labels, 4, input_length=lengths, label_length=tensor([1, 2])),
            layers.ctc_greedy_decoder(floats(2, 6, 3), 2, tensor([[4], [6]]), -1),
            layers.edit_distance(ints(2, 4), ints(2, 4), input_length=lengths, label_length=lengths),
        )


def case_others():
    with fluid.dygraph.guard():
        return (
            layers.bpr_loss(floats(3, 4), ints(3, 1)),
            layers.nonzero(ints(3, 3, high=2) > 0, True),
            layers.add_position_encoding(floats(2, 3, 4), 2.0, 0.5),
            layers.unique_with_counts(ints(9)),
        )
