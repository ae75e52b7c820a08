"""The description of each op that is modelled. Its two meanings are in the files of the same name in semantics/ and
interpreter/."""
