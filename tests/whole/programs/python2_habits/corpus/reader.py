import cPickle

import letters


def write_examples(path):
    with open(path, "wb") as out:
        for word in letters.EXAMPLES:
            out.write(word.encode("utf8") + "\n")


def words(path):
    return [line.strip("\n").decode("utf-8") for line in open(path, "rb")]


def count_words(path):
    counts = {}
    for word in words(path):
        counts[unicode(word)] = counts.get(word, 0) + 1
    return counts


def half(counts):
    return reduce(lambda total, item: total + item[1], counts.iteritems(), 1) / 2


def stored(array):
    with open("table.pkl", "w") as out:
        cPickle.dump(array, out)
    return cPickle.load(open("table.pkl"))
