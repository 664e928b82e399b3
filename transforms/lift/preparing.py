def prepared(texts, homes):
    return dict(texts)
