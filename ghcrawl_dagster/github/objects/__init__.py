"""One module for each kind of GitHub object. It has the asks that fetch it, and the model that they return."""
