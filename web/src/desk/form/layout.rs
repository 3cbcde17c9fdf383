//! Arranging a DocType's fields in tabs, sections and columns.

use askama::Template;
use synapse_core::{Field, FieldType, Meta, Table};

use super::control::{self, Control, Widget};
use super::sheet::{Cell, Cells, Reader, Rows, Sheet};

/// For a child DocType that marks no field `in_list_view`.
const USUAL_COLUMNS: usize = 4;

#[derive(Template)]
#[template(path = "desk/form/layout.html")]
pub(super) struct Layout<'a> {
    pub(super) tabs: Vec<Tab<'a>>,
    /// In the dialog of a row, tabs follow each other like sections.
    is_row: bool,
}

/// What a break starts: a tab, a section or a column.
pub(super) struct Group<T> {
    key: String,
    pub(super) label: String,
    help: Option<String>,
    is_collapsible: bool,
    pub(super) is_hidden: bool,
    pub(super) parts: Vec<T>,
}

pub(super) type Tab<'a> = Group<Section<'a>>;
pub(super) type Section<'a> = Group<Group<Item<'a>>>;

pub(super) enum Item<'a> {
    Control(Control<'a>),
    Grid(Grid<'a>),
    Heading(Group<()>),
}

#[derive(Template)]
#[template(path = "desk/form/grid.html")]
pub(super) struct Grid<'a> {
    pub(super) field: &'a Field,
    pub(super) label: String,
    pub(super) cell: Cell,
    pub(super) columns: Vec<Control<'a>>,
    pub(super) rows: &'a Rows,
    /// Every field of one row.
    dialog: Layout<'a>,
}

impl<'a> Layout<'a> {
    pub(super) fn of(reader: &Reader<'a>, sheet: &'a Sheet) -> Self {
        Self::arrange(reader, sheet, reader.doc.meta(), &sheet.cells, "field")
    }

    fn arrange(reader: &Reader, sheet: &'a Sheet, meta: &'a Meta, cells: &Cells, id: &str) -> Self {
        let mut tabs: Vec<Tab> = Vec::new();
        for (key, field) in reader.fields(meta) {
            let cell = cells.get(&key).cloned().unwrap_or_default();
            let item = match field.kind {
                FieldType::TabBreak => {
                    tabs.push(Group::new(key, field, &cell));
                    continue;
                }
                FieldType::SectionBreak | FieldType::Fold => {
                    last(&mut tabs).push(Group::new(key, field, &cell));
                    continue;
                }
                FieldType::ColumnBreak => {
                    last(last(&mut tabs)).push(Group::new(key, field, &cell));
                    continue;
                }
                FieldType::Heading => Item::Heading(Group::new(key, field, &cell)),
                // HTML, Button and Image would need markup or a script from the definition.
                kind if kind.is_layout() => continue,
                _ => match meta.table(&key).and_then(|it| Grid::new(reader, sheet, it, &cell)) {
                    Some(grid) => Item::Grid(grid),
                    None => Item::Control(Control {
                        id: Some(format!("{id}-{key}")),
                        help: (field.description.as_deref()).map(|text| {
                            control::with_labels(text, meta, |it| reader.access.may_know(it))
                        }),
                        cell,
                        ..Control::new(field, reader.may_write(field))
                    }),
                },
            };
            last(last(last(&mut tabs))).push(item);
        }
        for tab in &mut tabs {
            tab.parts.iter_mut().for_each(|it| it.parts.retain(|column| !column.parts.is_empty()));
            tab.parts.retain(|section| !section.parts.is_empty());
        }
        tabs.retain(|tab| !tab.parts.is_empty());
        Self { tabs, is_row: meta.is_child }
    }

    fn has_tabs(&self) -> bool {
        self.tabs.len() > 1 && !self.is_row
    }
}

/// The parts of the last group. Fields that come before any break get one without a label.
fn last<T>(groups: &mut Vec<Group<T>>) -> &mut Vec<T> {
    if groups.is_empty() {
        groups.push(Group {
            key: "-".into(),
            label: String::new(),
            help: None,
            is_collapsible: false,
            is_hidden: false,
            parts: Vec::new(),
        });
    }
    let last = groups.len() - 1;
    &mut groups[last].parts
}

impl<T> Group<T> {
    fn new(key: String, field: &Field, cell: &Cell) -> Self {
        Self {
            key,
            label: field.label.clone(),
            help: field.description.clone(),
            is_collapsible: field.collapsible || field.kind == FieldType::Fold,
            is_hidden: cell.hidden,
            parts: Vec::new(),
        }
    }

    fn label_or<'s>(&'s self, fallback: &'s str) -> &'s str {
        if self.label.is_empty() { fallback } else { &self.label }
    }
}

impl<'a> Grid<'a> {
    fn new(reader: &Reader, sheet: &'a Sheet, table: &'a Table, cell: &Cell) -> Option<Self> {
        let (field, child) = (&table.field, table.child.as_deref()?);
        let rows = sheet.tables.get(&field.name)?;
        let fields = reader.fields(child).into_iter().filter(|(_, it)| !it.kind.is_layout());
        let mut columns: Vec<_> =
            fields.map(|(_, field)| Control::new(field, reader.may_write(field))).collect();
        if columns.iter().any(|column| column.field.in_list_view) {
            columns.retain(|column| column.field.in_list_view);
        } else {
            let mut optional = 0..USUAL_COLUMNS;
            columns.retain(|column| {
                let fits = column.widget() != Widget::Code && optional.next().is_some();
                fits || column.field.required
            });
        }
        let id = format!("row-{}", field.name);
        let dialog = Layout::arrange(reader, sheet, child, &rows.blank, &id);
        Some(Self {
            field,
            label: control::label(field),
            cell: cell.clone(),
            columns,
            rows,
            dialog,
        })
    }

    /// Nothing is typed there, so the column needs no more room than its values.
    fn is_fixed(&self, column: &Control) -> bool {
        self.rows.blank.get(&column.field.name).is_some_and(|cell| cell.locked)
    }
}
