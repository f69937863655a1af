/* What the mock's three files share. */
#pragma once
#include <cuda.h>

typedef struct CUctx_st { /* a card is its own primary context */
    const char *name;
    int chip, n_multiprocessors;
    size_t total_bytes, used_bytes;
} Card;

struct CUstream_st {
    Card *card;
};

enum { N_CARDS = 3 };
extern Card cards[N_CARDS];

Card *current_card(void); /* of this thread, or NULL */
Card *started_card(void); /* as the runtime has it: card 0, where there was none */
