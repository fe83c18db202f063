/* Data, then code, in one writable segment, with no header for notes or for unwind tables. */
PHDRS {
    all PT_LOAD FLAGS(7);
    dynamic PT_DYNAMIC;
}
SECTIONS {
    . = 0x30000000;
    .dynamic : { *(.dynamic) } :all :dynamic
    .data : { *(.data .data.*) } :all
    .text : { *(.text .text.*) }
    .bss : { *(.bss) }
}
