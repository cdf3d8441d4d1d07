/* QEMU's mps2-an386. RAM is as large as the H100's tables need; the example takes far less. */
MEMORY {
  FLASH : ORIGIN = 0x00000000, LENGTH = 256K
  RAM   : ORIGIN = 0x20000000, LENGTH = 128K
}
