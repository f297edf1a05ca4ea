"""The tables of a recording. docs/formats.md says what each column holds."""

VERSION = 1
# An empty file of this name beside a recording says that it is incomplete, when a full disk lets nothing else.
INCOMPLETE_SUFFIX = "-incomplete"
# The `type` of a row of lgi_values that is a JSON list of other rows' ids, to be read in its place.
LIST = "list"
# The `kind` of a row of lgi_calls that is a read of a Store or a write to one.
STORE = "store"
# Starts the text that stands for a value which was left out.
NOT_RECORDED = "<not recorded: "

# As SqliteSaver makes them.
LANGGRAPH_TABLES = (
    """CREATE TABLE IF NOT EXISTS checkpoints (
        thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT '', checkpoint_id TEXT NOT NULL,
        parent_checkpoint_id TEXT, type TEXT, checkpoint BLOB, metadata BLOB,
        PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id))""",
    """CREATE TABLE IF NOT EXISTS writes (
        thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT '', checkpoint_id TEXT NOT NULL,
        task_id TEXT NOT NULL, task_path TEXT NOT NULL DEFAULT '', idx INTEGER NOT NULL, channel TEXT NOT NULL,
        type TEXT, value BLOB,
        PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx))""",
)
# A column whose name ends in `_value` holds an id in lgi_values.
OWN_TABLES = (
    """CREATE TABLE IF NOT EXISTS lgi_recording (
        version INTEGER NOT NULL, started_at REAL NOT NULL, ended_at REAL, exit_status INTEGER, command TEXT,
        problem TEXT)""",
    """CREATE TABLE IF NOT EXISTS lgi_values (
        value_id INTEGER PRIMARY KEY, digest BLOB UNIQUE, type TEXT NOT NULL, value BLOB NOT NULL)""",
    """CREATE TABLE IF NOT EXISTS lgi_threads (
        thread_id TEXT PRIMARY KEY, name TEXT NOT NULL, number INTEGER NOT NULL, program_thread_id TEXT, saver TEXT)""",
    "CREATE INDEX IF NOT EXISTS lgi_threads_by_name ON lgi_threads (name, number)",
    "CREATE INDEX IF NOT EXISTS lgi_threads_by_saver ON lgi_threads (saver, name, number) WHERE saver NOT NULL",
    """CREATE TABLE IF NOT EXISTS lgi_invocations (
        invocation_id INTEGER PRIMARY KEY, thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL,
        from_checkpoint_id TEXT, last_checkpoint_id TEXT, started_at REAL NOT NULL, ended_at REAL,
        is_async INTEGER NOT NULL, durability TEXT, outcome TEXT,
        process_value INTEGER, graph_value INTEGER, settings_value INTEGER, error_value INTEGER)""",
    "CREATE INDEX IF NOT EXISTS lgi_invocations_by_thread ON lgi_invocations (thread_id)",
    """CREATE TABLE IF NOT EXISTS lgi_attempts (
        attempt_id INTEGER PRIMARY KEY, invocation_id INTEGER NOT NULL, thread_id TEXT NOT NULL,
        checkpoint_ns TEXT NOT NULL, checkpoint_id TEXT NOT NULL, next_checkpoint_id TEXT, task_id TEXT NOT NULL,
        node TEXT NOT NULL, step INTEGER, started_at REAL NOT NULL, ended_at REAL, outcome TEXT,
        dropped_keys_value INTEGER, error_value INTEGER)""",
    "CREATE INDEX IF NOT EXISTS lgi_attempts_by_thread ON lgi_attempts (thread_id, checkpoint_id)",
    """CREATE TABLE IF NOT EXISTS lgi_calls (
        call_id INTEGER PRIMARY KEY, attempt_id INTEGER NOT NULL, thread_id TEXT NOT NULL, kind TEXT NOT NULL,
        name TEXT NOT NULL, tool_call_id TEXT, started_at REAL NOT NULL, ended_at REAL, outcome TEXT,
        messages_value INTEGER, tools_value INTEGER, arguments_value INTEGER, response_value INTEGER,
        error_value INTEGER, writes_value INTEGER)""",
    "CREATE INDEX IF NOT EXISTS lgi_calls_by_thread ON lgi_calls (thread_id)",
)
