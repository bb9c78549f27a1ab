"""Looking inside a model as its training ends, so that the report needs only the run."""
