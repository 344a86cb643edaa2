"""Records a run: it listens to LangChain's callbacks and turns them into immutable records."""
