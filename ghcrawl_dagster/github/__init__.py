"""GitHub's API. Its JSON goes no further than here.

The transport knows no kind of object: asks, steps, dispatcher, backlog, sizing, pacing, client, responses. Nodes and
connections read GraphQL's shapes. Each other file holds the asks for one kind of object.
"""
