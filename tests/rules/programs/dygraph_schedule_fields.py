from paddle.fluid import dygraph, layers


def case_position_set_from_outside():
    with dygraph.guard():
        schedule = layers.noam_decay(16, 3)
        first = schedule()
        schedule.step_num = 7
        return first, schedule(), schedule.step_num
