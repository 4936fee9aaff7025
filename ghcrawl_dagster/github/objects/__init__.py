"""One file for each kind of object, with its GraphQL or REST ask and the model that the answer is read into."""
