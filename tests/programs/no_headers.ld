/* No segment holds the file's headers. FIRST_ADDRESS comes from --defsym. */
SECTIONS {
    . = FIRST_ADDRESS;
    .text : { *(.text .text.*) }
    .plt : { *(.plt) }
    .rodata : { *(.rodata .rodata.*) }
    .note.gnu.build-id : { *(.note.gnu.build-id) }
    .eh_frame : { *(.eh_frame) }
    . = ALIGN(0x1000) + 0x100000;
    .dynamic : { *(.dynamic) }
    .data : { *(.data .data.*) }
    .bss : { *(.bss) }
}
