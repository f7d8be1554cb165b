// What no C# compiler emits. A line that ends in "same" must come out of the disassembler as it is written here.
.assembly extern mscorlib { .ver 4:0:0:0 .publickeytoken = (B7 7A 5C 56 19 34 E0 89) }
.assembly unusual {}
.module extern libc // same

.class extern forwarder System.Version // same
{
  .assembly extern mscorlib
}

.field public static int32 counter at seven
.data seven = int32(7)

.method public static int32 Twice(int32 n) cil managed // same
{
  ldarg.0
  dup
  add
  ret
}

.class public auto ansi 'with space.value'<class .ctor ([mscorlib]System.IDisposable) 'class'> // same
  extends [mscorlib]System.Object
{
  .field public int32[-2...5,0...] bounded // same
  .field public int32[...] single // same
  .field public int32 modopt([mscorlib]System.Runtime.CompilerServices.IsLong) modreq([mscorlib]System.Runtime.CompilerServices.IsVolatile) modified // same
  .field public method unmanaged cdecl int32 *(int8*, float64) callback // same
  .field public !'class' 'add' // same
  .field public static literal float32 NotANumber = float32(0xffc00000) // same
  .field public static literal float64 Small = float64(1.0e-07) // same
  .field public static literal int8 Negative = int8(-128) // same
  .field public static literal object Nothing = nullref // same
  .field public marshal(safearray bstr) string[] names // same
  .field public marshal(custom ("Acme.Marshaler", "cookie")) object special // same
}

.class public auto ansi Acme.Native
  extends [mscorlib]System.Object
{
  .method public static pinvokeimpl("libc" as "write" nomangle ansi lasterr cdecl bestfit:off) int32 Write([in] [out] uint8[] marshal(unsigned int8[4 + 1]) data, int32 size) cil managed preservesig // same
  {
  }

  .method public static vararg void Print(string format) cil managed synchronized noinlining // same
  {
    ret
  }

  .method public static void Never() cil managed
  {
    ldstr "f"
    ldc.i4.1
    call vararg void Acme.Native::Print(string, ..., int32) // same
    ldtoken field int32 counter // same
    ldtoken method int32 Twice(int32) // same
    unaligned. 1 // same
    ldc.r8 (00 00 00 00 00 00 F0 7F) // same
    ldc.r4 0.1 // same
    ldc.i8 0x8000000000000000 // same
    ldc.i4.s -5 // same
    jmp void Acme.Native::Never() // same
  }

  .method public static void Main() cil managed
  {
    .entrypoint
    .maxstack 3
    .locals init (int32& pinned held)
    ldsfld int32 counter // same
    ldftn int32 Twice(int32) // same
    calli int32(int32) // same
    call void [mscorlib]System.Console::WriteLine(int32)
    br.s start
    // The handlers stand before the block that they protect, which braces cannot show.
  caught:
    pop
    ldstr "caught"
    call void [mscorlib]System.Console::WriteLine(string)
    leave.s done
  start:
    .try
    {
      newobj instance void [mscorlib]System.Exception::.ctor()
      throw
    }
    fault
    {
      ldstr "fault "
      call void [mscorlib]System.Console::Write(string)
      endfinally
    }
  done:
    ret
    .try start to done catch [mscorlib]System.Exception handler caught to start
  }
}
