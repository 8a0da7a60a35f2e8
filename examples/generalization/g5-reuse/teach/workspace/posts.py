from text import normalize_tag


def add_tag(post, tag):
    tag = normalize_tag(tag)
    if tag not in post["tags"]:
        post["tags"].append(tag)
