//! A way for tests to cause a panic at each place that guards against one.

/// In a debug build, panics if `input` has `postern-fault:PLACE` in it. In a release it does nothing.
#[inline]
pub fn fault_point(place: &str, input: &[u8]) {
    if cfg!(debug_assertions) {
        let marks = memchr::memmem::find_iter(input, b"postern-fault:");
        let is_asked = marks.into_iter().any(|at| input[at + "postern-fault:".len()..].starts_with(place.as_bytes()));
        assert!(!is_asked, "a fault was asked for in the {place}");
    }
}
