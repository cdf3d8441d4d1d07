// Drives the pins of ws_top. Each byte on stdin sets its inputs for half a period of the SPI clock,
// and is answered by a byte of its outputs. src/board.rs is the other end.
#include <unistd.h>

#include "Vws_top.h"

static const int CLOCKS_PER_BYTE = 3;

int main(int argc, char** argv) {
    VerilatedContext context;
    context.threads(1);
    context.commandArgs(argc, argv);
    // State that a reset leaves alone starts as noise, the same in every run.
    context.randReset(2);
    context.randSeed(1);
    Vws_top top{&context};

    unsigned char pins[4096];
    for (ssize_t count; (count = read(STDIN_FILENO, pins, sizeof pins)) > 0;) {
        for (ssize_t i = 0; i < count; i++) {
            top.spi_sck_i = pins[i] & 1;
            top.spi_copi_i = pins[i] >> 1 & 1;
            top.spi_cs_ni = !(pins[i] >> 2 & 1);
            top.rst_ni = !(pins[i] >> 3 & 1);
            for (int edge = 0; edge < 2 * CLOCKS_PER_BYTE; edge++) {
                top.clk_i = edge % 2;
                top.eval();
            }
            pins[i] = top.spi_cipo_o | top.irq_o << 1;
        }
        if (write(STDOUT_FILENO, pins, count) != count) return 1;
    }
}
