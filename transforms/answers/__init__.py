"""From a parsed request and a scene to the objects that are meant, and to an answer that a robot can say."""
