using System.Linq;

namespace AbcRl
{
    /// <summary>The action space of an agent or a model.</summary>
    sealed class ActionLayout
    {
        public readonly int Continuous;
        public readonly int[] Branches;

        /// <summary>False where the branches' sizes are known but their order is not.</summary>
        public readonly bool IsOrdered;

        public ActionLayout(int continuous, int[] branches, bool isOrdered = true) =>
            (Continuous, Branches, IsOrdered) = (continuous, branches, isOrdered);

        public bool HasBranches(int[] sizes) => IsOrdered
            ? Branches.SequenceEqual(sizes)
            : Branches.OrderBy(size => size).SequenceEqual(sizes.OrderBy(size => size));

        public override string ToString() =>
            $"{Continuous} continuous actions and branches of [{string.Join(", ", Branches)}]";
    }
}
