class Box:
    pass


def of_box(total, box):
    return total / box.rows


def of_first(total, *sizes):
    return total / sizes[0]


def of_named(total, **sizes):
    return total / sizes["rows"]


def of_rows(total, count, width):
    return total / count
