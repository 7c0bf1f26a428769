/* Lets libFuzzer write the scripts of a model test. The build names the model as PLAY_SCRIPT. */
#include <stdio.h>
#include <stdlib.h>

#include "queue/model.h"
#include "wheel/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *const failure = PLAY_SCRIPT(data, size);

    if (failure != NULL) {
        fprintf(stderr, "expected %s\n", failure);
        abort();
    }
    return 0;
}
