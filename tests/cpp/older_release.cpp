/*
 * Stands for code built on 0.3.0's headers. Unoptimised, its inline functions are symbols, and the
 * linker keeps only one of each name.
 */
#include <cstddef>

namespace tickwheel
{
inline namespace v0_3
{

class Queue
{
public:
    explicit Queue(int *calls) : calls_(calls) {}
    size_t run() { return static_cast<size_t>(++*calls_); }

private:
    int *calls_;
};

} // namespace v0_3
} // namespace tickwheel

void use_an_older_release(int *calls)
{
    tickwheel::Queue(calls).run();
}
