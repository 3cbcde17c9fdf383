//! What only the real binary can show of the agent layer. Its rules are tested in `apps/mcp`.

mod explain;
mod log;
mod readiness;
mod result_size;
mod tokens;
mod tool_list;
mod tool_reference;
