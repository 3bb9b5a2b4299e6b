"""The `best` method: two small networks that weigh colour, texture, context, faces and neighbours."""
