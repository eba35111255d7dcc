//! Line icons on a 24-unit grid.

use leptos::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Icon {
    Back,
    Clip,
    Close,
    Copy,
    Download,
    File,
    Folder,
    Forward,
    Menu,
    Pencil,
    Plus,
    Retry,
    Sliders,
    Stop,
    Trash,
    Upload,
}

impl Icon {
    pub fn view(self) -> AnyView {
        let path = match self {
            Self::Back => "M14 6l-6 6 6 6",
            Self::Clip => {
                "M19 11l-7.5 7.5a4.6 4.6 0 0 1-6.5-6.5l8-8a3.1 3.1 0 0 1 4.4 4.4l-8 8a1.5 1.5 0 0 1-2.2-2.2l7-7"
            }
            Self::Close => "M6 6l12 12M18 6L6 18",
            Self::Copy => "M9 9h11v11H9zM5 15H4V4h11v1",
            Self::Download => "M12 4v11M7 11l5 5 5-5M5 20h14",
            Self::File => "M6 3h8l5 5v13H6zM14 3v5h5",
            Self::Folder => "M3 6h6l2 2h10v11H3z",
            Self::Forward => "M10 6l6 6-6 6",
            Self::Menu => "M4 7h16M4 12h16M4 17h16",
            Self::Pencil => "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
            Self::Plus => "M12 5v14M5 12h14",
            Self::Retry => "M19.5 13A7.5 7.5 0 1 1 17 6.4L20 9M20 4v5h-5",
            Self::Sliders => "M4 8h16M4 16h16M9 5v6M15 13v6",
            Self::Stop => "M8 8h8v8H8z",
            Self::Trash => "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
            Self::Upload => "M12 16V5M7 9l5-5 5 5M5 20h14",
        };
        view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=path /></svg> }.into_any()
    }
}
