// Clocks ws_cosim until its requests on stdin end. Replies go to stdout when it asks, so that the
// two ends never wait on each other's pipe. A build with tracing writes the cycles from
// $WAVEFORM_FIRST to $WAVEFORM_LAST into $WAVEFORM_FILE.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "Vws_cosim.h"
#include "Vws_cosim__Dpi.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

static std::vector<unsigned> replies;
static std::FILE* reply_pipe;

unsigned take() {
    unsigned word = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        const int byte = getchar_unlocked();
        if (byte == EOF) {
            Verilated::runExitCallbacks();  // closes the waveform
            std::exit(0);
        }
        word |= static_cast<unsigned>(byte) << shift;
    }
    return word;
}

void put(unsigned word) { replies.push_back(word); }

void flush() {
    std::fwrite(replies.data(), sizeof(unsigned), replies.size(), reply_pipe);
    std::fflush(reply_pipe);
    replies.clear();
}

int main(int argc, char** argv) {
    // Whatever the design prints goes to stderr.
    reply_pipe = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO);

    VerilatedContext context;
    context.threads(1);
    context.commandArgs(argc, argv);
    // State that a reset leaves alone starts as noise, the same in every run.
    context.randReset(2);
    context.randSeed(1);
    context.traceEverOn(VM_TRACE);
    Vws_cosim top{&context};
#if VM_TRACE
    VerilatedVcdC waveform;
    top.trace(&waveform, 99);
    waveform.open(std::getenv("WAVEFORM_FILE"));
    const uint64_t first = std::stoull(std::getenv("WAVEFORM_FIRST"));
    const uint64_t last = std::stoull(std::getenv("WAVEFORM_LAST"));
#endif
    top.clk_i = 1;
    for (uint64_t time = 0;; time++) {
        top.eval();
#if VM_TRACE
        if (first <= top.cycle_o && top.cycle_o <= last) waveform.dump(time);
#endif
        top.clk_i = !top.clk_i;
    }
}
