use spans::merge;

#[test]
fn spans_that_overlap_or_touch_are_joined() {
    assert_eq!(merge(vec![(1, 4), (3, 6), (6, 7), (9, 10)]), [(1, 7), (9, 10)]);
}

#[test]
fn a_span_inside_another_disappears() {
    assert_eq!(merge(vec![(1, 9), (2, 3)]), [(1, 9)]);
}

#[test]
fn the_order_given_does_not_matter() {
    assert_eq!(merge(vec![(8, 9), (1, 2), (2, 5)]), [(1, 5), (8, 9)]);
}
