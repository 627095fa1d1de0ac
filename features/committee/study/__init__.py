"""Whether a small budget of reviews goes to the decisions where a review would have helped."""
