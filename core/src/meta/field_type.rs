//! The field types, and how each is stored.

use crate::Value;
use crate::text::{quote, suggest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// Up to the field's `length`.
    Text,
    LongText,
    Integer,
    Decimal,
    Date,
    Datetime,
    Time,
    Rows,
    /// Layout only.
    None,
}

impl Storage {
    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::LongText)
    }
}

macro_rules! field_types {
    ($($storage:ident: $($variant:ident $name:literal),+;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum FieldType { $($($variant,)+)+ }

        impl FieldType {
            const ALL: &[Self] = &[$($(Self::$variant,)+)+];

            /// The name in a DocType file.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)+)+ }
            }

            pub(crate) fn storage(self) -> Storage {
                match self { $($(Self::$variant)|+ => Storage::$storage,)+ }
            }
        }
    };
}

field_types! {
    Text: Data "Data", Link "Link", DynamicLink "Dynamic Link", Select "Select",
        ReadOnly "Read Only", Color "Color", Autocomplete "Autocomplete", Icon "Icon",
        Phone "Phone";
    LongText: SmallText "Small Text", Text "Text", LongText "Long Text", Code "Code",
        TextEditor "Text Editor", HtmlEditor "HTML Editor", MarkdownEditor "Markdown Editor",
        Attach "Attach", AttachImage "Attach Image", Json "JSON", Geolocation "Geolocation",
        Signature "Signature", Barcode "Barcode", Password "Password";
    Integer: Check "Check", Int "Int", LongInt "Long Int";
    Decimal: Currency "Currency", Float "Float", Percent "Percent", Duration "Duration",
        Rating "Rating";
    Date: Date "Date";
    Datetime: Datetime "Datetime";
    Time: Time "Time";
    Rows: Table "Table", TableMultiSelect "Table MultiSelect";
    None: SectionBreak "Section Break", ColumnBreak "Column Break", TabBreak "Tab Break",
        Html "HTML", Button "Button", Image "Image", Heading "Heading", Fold "Fold";
}

impl FieldType {
    /// Fails with a sentence that offers the nearest types.
    pub(crate) fn named(name: &str) -> Result<Self, String> {
        let all = || Self::ALL.iter().copied();
        all().find(|kind| kind.name().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            format!("{} is not a field type.{}", quote(name), suggest(name, all().map(Self::name)))
        })
    }

    /// What is stored when nothing is given.
    pub(crate) fn empty(self) -> Value {
        match self {
            Self::Check | Self::Int => Value::Int(0),
            Self::Currency | Self::Float | Self::Percent => Value::Decimal(0.into()),
            _ => Value::Null,
        }
    }

    pub(crate) fn holds(self, number: i64) -> bool {
        match self {
            Self::Check => matches!(number, 0 | 1),
            Self::Int => i32::try_from(number).is_ok(),
            _ => number.unsigned_abs() < 10_u64.pow(15),
        }
    }

    pub(crate) fn is_link(self) -> bool {
        matches!(self, Self::Link | Self::DynamicLink)
    }

    pub(crate) fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::Geolocation)
    }

    /// A break, heading or the like, which holds nothing.
    pub fn is_layout(self) -> bool {
        self.storage() == Storage::None
    }

    pub fn is_text(self) -> bool {
        self.storage().is_text()
    }
}
