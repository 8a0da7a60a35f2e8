def median(numbers):
    if not numbers:
        raise ValueError("no numbers")
    ordered, middle = sorted(numbers), len(numbers) // 2
    return (ordered[middle] + ordered[~middle]) / 2
