"""Information diffusion: which accounts will share a link or repost a post (Galuba et al. 2010).

An *item* is a link or a reposted post. A *share* is an account's first post of an item, and an
*adoption* is any share after the item's first. A share *exposes* the sharer's followers. A *prefix*
is the shares of an item up to one point. `predictor.DiffusionPredictor` is the entry point.
"""
