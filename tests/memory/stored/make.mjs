// Writes what `langgraphjs dev` does: its InMemoryStore's two maps, through superjson.
// npm install @langchain/langgraph-checkpoint @langchain/core superjson; node make.mjs > javascript.json
import { InMemoryStore } from "@langchain/langgraph-checkpoint";
import superjson from "superjson";

const embeddings = { embedDocuments: async (texts) => texts.map(() => [0.5, 0.25]), embedQuery: async () => [1, 0] };
const store = new InMemoryStore({ index: { dims: 2, embeddings, fields: ["city"] } });
await store.put(["users", "ada"], "profile", { city: "Zürich", since: new Date(0) });
await store.put(["users", "auth0|7"], "profile", { tags: ["a"] });
console.log(superjson.stringify({ data: store.data, vectors: store.vectors }));
