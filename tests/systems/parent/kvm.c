/* libuv links NetBSD's libkvm, which zig lacks. Nothing runs the result, so the names suffice. */
void kvm_close(void)
{
}

void kvm_getproc2(void)
{
}

void kvm_open(void)
{
}
