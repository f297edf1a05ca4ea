// Write js-extras.sqlite, which holds what only LangGraph.js stores:  node make_js_extras.mjs OUT_DIR
import { rmSync } from "node:fs";
import { Annotation, START, StateGraph, entrypoint, interrupt, task } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

const path = `${process.argv[2]}/js-extras.sqlite`;
rmSync(path, { force: true });
const checkpointer = SqliteSaver.fromConnString(path);
const on = (thread_id) => ({ configurable: { thread_id } });

const double = task("double", async (n) => n * 2);
const quadruple = task("quadruple", async (n) => double(await double(n)));
await entrypoint({ name: "total", checkpointer }, (numbers) => Promise.all(numbers.map((n) => quadruple(n))))
  .invoke([1, 2], on("calls"));

const State = Annotation.Root({ odd: Annotation(), answer: Annotation() });
const odd = { map: new Map([[1, "a"]]), set: new Set([2, 1]), bytes: new Uint8Array([1, 2]), half: "😀".slice(0, 1), pattern: /a/g };
const ask = new StateGraph(State).addNode("ask", () => ({ answer: interrupt("Go?") })).addEdge(START, "ask").compile();
await new StateGraph(State)
  .addNode("a", () => ({ odd })).addNode("b", () => ({})).addNode("join", () => ({}))
  .addNode("deferred", () => ({}), { defer: true }).addNode("inner", ask)
  .addEdge(START, "a").addEdge(START, "b").addEdge(["a", "b"], "join").addEdge("a", "deferred").addEdge("deferred", "inner")
  .compile({ checkpointer }).invoke({}, on("graph"));
checkpointer.db.close();
