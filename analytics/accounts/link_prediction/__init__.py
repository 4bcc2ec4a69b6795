"""Link prediction on the follow graph. Every pair is ordered (follower, followee)."""
