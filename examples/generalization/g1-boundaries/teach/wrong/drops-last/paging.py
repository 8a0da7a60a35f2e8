def page(items, number, size):
    """Return page `number`, counted from 1, as a list. A page past the end is empty."""
    start = (number - 1) * size
    end = start + size
    found = []
    index = start
    while index <= end and index < len(items):
        found.append(items[index])
        index += 1
    return found[:-1]
