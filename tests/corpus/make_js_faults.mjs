// Write js-faults.sqlite, in which each thread is named after the doctor's rule for its fault, or starts with
// "healthy":  node make_js_faults.mjs OUT_DIR
import { rmSync } from "node:fs";
import { AIMessage, AIMessageChunk, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { Annotation, END, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

const path = `${process.argv[2]}/js-faults.sqlite`;
rmSync(path, { force: true });
const checkpointer = SqliteSaver.fromConnString(path);
const on = (thread_id) => ({ configurable: { thread_id } });

// A turn is its input, and then what each step returns or throws.
async function play(thread, turns, State = MessagesAnnotation) {
  let script = [];
  const agent = () => {
    const said = script.shift();
    if (said instanceof Error) throw said;
    return { messages: [said] };
  };
  const graph = new StateGraph(State).addNode("agent", agent).addEdge(START, "agent")
    .addConditionalEdges("agent", () => (script.length ? "agent" : END)).compile({ checkpointer });
  for (const [given, ...steps] of turns) {
    script = steps;
    await graph.invoke({ messages: [given].flat() }, on(thread)).catch(() => {});
  }
}

const user = (text) => new HumanMessage(text);
const reply = (text) => new AIMessage(text);
const round = (n, said) => [
  new AIMessage({ content: "", tool_calls: [{ name: "query", id: `c${n}`, args: { n } }] }),
  new ToolMessage({ content: said, tool_call_id: `c${n}` }),
];
const unparsed = () =>
  new AIMessage({ content: "", invalid_tool_calls: [{ name: "query", id: "bad", args: '{"n": ', error: "Malformed args." }] });
const streamed = new AIMessageChunk({
  content: "",
  tool_call_chunks: [{ name: "query", id: "cut", args: '{"sql": "sel', index: 0 }],
  additional_kwargs: { stop_reason: "max_tokens" },
});

await play("invalid-tool-call", [[user("Go"), unparsed()]]);
await play("invalid-tool-call cut off", [[user("Go"), streamed]]);
await play("healthy retry", [[user("Go"), unparsed(), ...round(1, "7"), reply("Seven")]]);
await play("tool-loop", [[user("Go"), ...[1, 2, 3, 4].flatMap((n) => round(n, "Error: no table")), reply("Sorry")]]);
await play("healthy paging", [[user("Go"), ...[1, 2, 3, 4].flatMap((n) => round(n, `page ${n}`)), reply("All")]]);
const midway = (last) => [[user("Hi"), reply("Hello")], [[new SystemMessage("Be brief"), user("And?")], last]];
await play("suspect-message", midway(new Error("System messages are only permitted as the first passed message.")));
await play("healthy system", midway(reply("Yes")));
await play("suspect-message empty", [[user("Hi"), reply("")], [user("And?"), new Error("400 contents.parts must not be empty.")]]);
const Plain = Annotation.Root({ messages: Annotation() });
await play("replaced-messages", [[user("Hi"), reply("Hello")], [user("And?"), reply("Who?")]], Plain);

const Hits = Annotation.Root({ hits: Annotation({ reducer: (old, more) => old.concat(more), default: () => [] }) });
await new StateGraph(Hits).addNode("look", () => ({ hits: ["oak"] })).addNode("reset", () => ({ hits: [] }))
  .addEdge(START, "look").addEdge("look", "reset").compile({ checkpointer }).invoke({}, on("ineffective-write"));
checkpointer.db.close();
