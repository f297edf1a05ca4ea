"""What `langgraph dev` and `langgraphjs dev` save in a project's `.langgraph_api`."""
