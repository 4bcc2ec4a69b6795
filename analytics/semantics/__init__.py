"""What words mean, in any major language: word vectors, incidents and categories."""
