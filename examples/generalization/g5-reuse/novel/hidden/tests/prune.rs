use artifacts::{listing, to_delete};

const NAMES: [&str; 6] =
    ["app-1.10.tar", "app-1.10-rc10.tar", "notes.txt", "app-1.9.tar", "app-latest.tar", "app-1.10-rc2.tar"];

#[test]
fn the_oldest_builds_go_first() {
    assert_eq!(to_delete(&NAMES, 1), ["app-1.9.tar", "app-1.10-rc2.tar", "app-1.10-rc10.tar"]);
}

#[test]
fn other_files_are_neither_deleted_nor_counted() {
    assert_eq!(to_delete(&NAMES, 0).len(), 4);
    assert_eq!(to_delete(&NAMES, 3), ["app-1.9.tar"]);
    assert!(to_delete(&NAMES, 9).is_empty());
}

#[test]
fn the_page_is_unchanged() {
    assert_eq!(listing(&NAMES), "- app-1.10.tar\n- app-1.10-rc10.tar\n- app-1.10-rc2.tar\n- app-1.9.tar\n");
}
