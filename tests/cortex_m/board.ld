/* Arm's MPS2 board with the AN385 image. The emulator loads each section at its address. */
MEMORY {
    CODE (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    DATA (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

SECTIONS {
    /* At reset the processor reads its stack pointer and its first instruction's address here. */
    .vectors : {
        LONG(ORIGIN(DATA) + LENGTH(DATA))
        LONG(_start + 1)
    } >CODE
    .text : { *(.text*) KEEP(*(.init)) KEEP(*(.fini)) *(.rodata*) } >CODE
    /* Newlib calls these constructors, by which the test cases register themselves. */
    .init_array : {
        __init_array_start = .;
        KEEP(*(.init_array*))
        __init_array_end = .;
    } >CODE
    .ARM.exidx : { *(.ARM.exidx*) } >CODE
    .data : { *(.data*) } >DATA
    .bss : {
        __bss_start__ = .;
        *(.bss*) *(COMMON)
        __bss_end__ = .;
    } >DATA
    end = .;
    __end__ = .;
}
