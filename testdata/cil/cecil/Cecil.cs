// Prints what Mono.Cecil reads from assemblies, for comparison with corewalk's readers.
//   cecil.exe symbols|code OUTPUT-FOLDER ASSEMBLY...
// The answer for the n-th assembly goes to the file n in the output folder.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Threading.Tasks;
using Mono.Cecil;
using Mono.Cecil.Cil;

static class Program {
    static void Main(string[] args) {
        bool symbols = args[0] == "symbols";
        Parallel.For(0, args.Length - 2, new ParallelOptions { MaxDegreeOfParallelism = 2 }, i => {
            using (var module = ModuleDefinition.ReadModule(args[i + 2], new ReaderParameters { ReadSymbols = symbols }))
            using (var output = new StreamWriter(Path.Combine(args[1], i.ToString()))) {
                var methods = module.GetTypes().SelectMany(t => t.Methods).Where(m => m.HasBody && m.RVA != 0);
                foreach (var method in methods.OrderBy(m => m.MetadataToken.RID)) {
                    output.WriteLine("method 0x{0:x8}", method.MetadataToken.ToUInt32());
                    if (symbols) PrintSymbols(output, method);
                    else PrintCode(output, method.Body);
                    method.Body = null;
                }
            }
        });
    }

    static void PrintSymbols(TextWriter output, MethodDefinition method) {
        var body = method.Body; // reading it reads the symbols
        foreach (var p in method.DebugInformation.SequencePoints) {
            if (p.IsHidden) output.WriteLine("{0} hidden", p.Offset);
            else output.WriteLine("{0} {1}:{2},{3}-{4},{5}", p.Offset, p.Document.Url, p.StartLine,
                Math.Max(p.StartColumn, 0), Math.Max(p.EndLine, 0), Math.Max(p.EndColumn, 0));
        }
        var locals = new List<string>();
        foreach (var scope in method.DebugInformation.GetScopes())
            foreach (var local in scope.Variables)
                locals.Add(string.Format("local {0} {1} {2}-{3} {4}", local.Index, local.Name, scope.Start.Offset,
                    scope.End.IsEndOfMethod ? body.CodeSize : scope.End.Offset, local.IsDebuggerHidden ? "hidden" : "shown"));
        locals.Sort(StringComparer.Ordinal);
        locals.ForEach(output.WriteLine);
    }

    static void PrintCode(TextWriter output, MethodBody body) {
        foreach (var i in body.Instructions)
            output.WriteLine(i.Offset + " " + i.OpCode.Name.Replace("elem.any", "elem") + Operand(i.Operand));
        Func<Instruction, string> at = i => i == null ? "end" : i.Offset.ToString();
        var clauses = body.ExceptionHandlers.Select(h =>
            string.Format("clause {0} {1}-{2} {3}-{4}", (int)h.HandlerType, at(h.TryStart), at(h.TryEnd), at(h.HandlerStart), at(h.HandlerEnd)));
        foreach (var clause in clauses.OrderBy(c => c, StringComparer.Ordinal)) output.WriteLine(clause);
    }

    static string Operand(object operand) {
        if (operand == null) return "";
        if (operand is Instruction) return " " + ((Instruction)operand).Offset;
        if (operand is Instruction[]) return string.Concat(((Instruction[])operand).Select(Operand));
        if (operand is VariableDefinition) return " " + ((VariableDefinition)operand).Index;
        if (operand is ParameterDefinition) return " " + ((ParameterDefinition)operand).Sequence;
        if (operand is string) return " " + string.Concat(((string)operand).Select(c => ((int)c).ToString("x4")));
        if (operand is float) return " " + BitConverter.ToUInt32(BitConverter.GetBytes((float)operand), 0);
        if (operand is double) return " " + (ulong)BitConverter.DoubleToInt64Bits((double)operand);
        if (operand is CallSite) return " signature";
        if (operand is TypeSpecification || operand is GenericParameter) return " spec";
        if (operand is MemberReference) return " " + ((MemberReference)operand).Name;
        return " " + operand;
    }
}
