// Types that break the rules of the check command. Each says in "expect" what must be reported, and nothing else may be.
.assembly extern mscorlib { .ver 4:0:0:0 .publickeytoken = (B7 7A 5C 56 19 34 E0 89) }
.assembly faulty {}

.class public sealed Sound`1<T> extends [mscorlib]System.MulticastDelegate {
  .method public specialname rtspecialname instance void .ctor(object o, native int f) runtime managed {}
  .method public virtual instance !0 Invoke(int32 a, string& b) runtime managed {}
  .method public virtual instance class [mscorlib]System.IAsyncResult
      BeginInvoke(int32 a, string& b, class [mscorlib]System.AsyncCallback c, object s) runtime managed {}
  .method public virtual instance !0 EndInvoke(string& b, class [mscorlib]System.IAsyncResult r) runtime managed {}
}

.class public sealed Acme.Odd extends [mscorlib]System.Delegate { // expect delegate-base
  .method public specialname rtspecialname instance void .ctor(object o, native int f) runtime managed {}
  .method public virtual instance void Invoke() runtime managed {}
}

.class public sealed Acme.Mute extends [mscorlib]System.MulticastDelegate { // expect delegate-invoke
  .method public specialname rtspecialname instance void .ctor(object o, native int f) runtime managed {}
}

.class public Unsealed extends [mscorlib]System.MulticastDelegate { // expect delegate-sealed
  .method public specialname rtspecialname instance void .ctor(object o, native int f) runtime managed {}
  .method public virtual instance void Invoke() runtime managed {}
}

.class public sealed Grandchild extends Unsealed { // expect delegate-base
  .method public specialname rtspecialname instance void .ctor(object o, native int f) runtime managed {}
  .method public virtual instance void Invoke() runtime managed {}
}

.class public sealed WrongCtor extends [mscorlib]System.MulticastDelegate { // expect delegate-ctor
  .method public specialname rtspecialname instance void .ctor(object o, int32 f) runtime managed {}
  .method public virtual instance void Invoke() runtime managed {}
}

.class public sealed InvokeInIL extends [mscorlib]System.MulticastDelegate { // expect delegate-invoke
  .method public specialname rtspecialname instance void .ctor(object o, native int f) runtime managed {}
  .method public virtual instance void Invoke() cil managed { ret }
}

.class public sealed WrongPair extends [mscorlib]System.MulticastDelegate { // expect delegate-begin-invoke delegate-end-invoke
  .method public specialname rtspecialname instance void .ctor(object o, native int f) runtime managed {}
  .method public virtual instance void Invoke(int32& a) runtime managed {}
  .method public virtual instance class [mscorlib]System.IAsyncResult
      BeginInvoke(int64& a, class [mscorlib]System.AsyncCallback c, object s) runtime managed {}
  .method public virtual instance void EndInvoke(class [mscorlib]System.IAsyncResult r) runtime managed {}
}

.class public sealed HalfPair extends [mscorlib]System.MulticastDelegate { // expect delegate-end-invoke
  .method public specialname rtspecialname instance void .ctor(object o, native int f) runtime managed {}
  .method public virtual instance void Invoke() runtime managed {}
  .method public virtual instance class [mscorlib]System.IAsyncResult
      BeginInvoke(class [mscorlib]System.AsyncCallback c, object s) runtime managed {}
}

.class public sealed NoValue extends [mscorlib]System.Enum {} // expect enum-field
.class public sealed RealValue extends [mscorlib]System.Enum { .field public float64 value__ } // expect enum-field
.class public sealed Busy extends [mscorlib]System.Enum { // expect enum-members
  .field public int32 value__
  .method public static void Work() { ret }
}

.class interface public abstract sealed IClosed {} // expect interface-shape
.class interface public abstract IWork { .method public abstract virtual instance void Work() {} }
.class public Idle extends [mscorlib]System.Object implements IWork {} // expect missing-implementation
.class public Leaky extends [mscorlib]System.Object implements [mscorlib]System.IDisposable {} // expect missing-implementation
.class public Pretender extends [mscorlib]System.Object implements [mscorlib]System.Exception {} // expect interface-impl
.class public Heir extends [mscorlib]System.Version {} // expect base-type
.class public Orphan extends [mscorlib]System.NoSuchType {} // expect missing-type

.class public sealed Box extends [mscorlib]System.ValueType { .field public valuetype Lid lid } // expect value-cycle
.class public sealed Lid extends [mscorlib]System.ValueType { .field public valuetype Box 'box' } // expect value-cycle

.class public Hollow extends [mscorlib]System.Object { .field public void nothing } // expect signature
.class public Unbound extends [mscorlib]System.Object { .field public !3 item } // expect signature
.class public Overfed extends [mscorlib]System.Object { .field public class Sound`1<int32, int32> two } // expect signature
.class public explicit Unplaced extends [mscorlib]System.Object { .field public int32 somewhere } // expect field-data
.class public Returning extends [mscorlib]System.Object { // expect method-flags
  .method private static specialname rtspecialname int32 .cctor() { ldc.i4.0 ret }
}

.class public Endless extends [mscorlib]System.Object { .method static void M() { nop } } // expect method-body
.class public Gibberish extends [mscorlib]System.Object { .method static void M() { .emitbyte 0x24 ret } } // expect opcode
.class public NoLocal extends [mscorlib]System.Object { .method static void M() { ldloc.2 pop ret } } // expect operand
.class public Greedy extends [mscorlib]System.Object { .method static void M() { ldc.i4.1 add pop ret } } // expect stack-balance
.class public Litter extends [mscorlib]System.Object { .method static void M() { ldc.i4.1 ret } } // expect stack-balance
.class public Uneven extends [mscorlib]System.Object { // expect stack-balance
  .method static void M(bool b) { ldarg.0 brtrue.s meet ldc.i4.1 meet: ret }
}
.class public Astray extends [mscorlib]System.Object { // expect branch-target
  .method static void M() { .emitbyte 0x2b .emitbyte 1 ldc.i4 7 pop ret }
}
.class public Escapee extends [mscorlib]System.Object { // expect branch-target
  .method static void M() { .try { br.s done } finally { endfinally } done: ret }
}
.class public EarlyReturn extends [mscorlib]System.Object { // expect exception-region
  .method static void M() { .try { ret } finally { endfinally } }
}
.class public Overlap extends [mscorlib]System.Object { // expect exception-region
  .method static void M() {
    a: nop
    b: leave.s d
    c: endfinally
    d: ret
    .try a to c finally handler b to d
  }
}
