namespace Pricing
{
    // A plug-in, which the shop loads again whenever it changes.
    public class Rules
    {
        static readonly byte[] Table = new byte[100000];

        public override string ToString() { return "rules of " + Table.Length; }
    }
}
