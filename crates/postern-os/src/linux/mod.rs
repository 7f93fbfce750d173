pub mod ancestry;
pub mod children;
pub mod descriptors;
pub mod files;
pub mod inspect;
pub mod pane_tree;
pub mod sandbox;
pub mod socket;
