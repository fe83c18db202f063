/* No segment holds the file's headers. FIRST_ADDRESS comes from --defsym. */
SECTIONS {
    . = FIRST_ADDRESS;
    .text : { *(.text .text.*) }
    .plt : { *(.plt) }
    .rodata : { *(.rodata .rodata.*) }
    .note.gnu.build-id : { *(.note.gnu.build-id) }
    .rela.dyn : { *(.rela.data .rela.data.* .rela.got .rela.init_array .rela.fini_array) }
    .rela.plt : { *(.rela.plt) }
    .eh_frame : { *(.eh_frame) }
    . = ALIGN(0x1000) + 0x100000;
    .dynamic : { *(.dynamic) }
    .data : { *(.data .data.*) }
    .bss : { *(.bss) }
}
