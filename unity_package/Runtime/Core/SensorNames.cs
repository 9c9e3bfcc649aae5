using System;
using System.Collections.Generic;
using System.Linq;
using System.Text.RegularExpressions;

namespace AbcRl
{
    /// <summary>The names of the component's sensors. They sort in this order, after the game's sensors.</summary>
    static class SensorNames
    {
        /// <summary>(dial, last turn, spin progress), which brains with a card of format 1 read.</summary>
        public const string Dial = "zzAbcRl1";

        /// <summary>(dial, skill, 1 at an episode's first decision).</summary>
        public const string Setting = "zzAbcRl2";

        /// <summary>(the persona's number in the card, from 1). At 0 the brain draws one for each episode.</summary>
        public const string Persona = "zzAbcRl2Persona";

        const string CostsPrefix = "zzAbcRl3 ";

        /// <summary>The cost sensor's name lists the costs, as the trainer receives no other column labels.</summary>
        public static string GetCostSensorName(IEnumerable<string> names) => CostsPrefix + string.Join(",", names);

        public static bool Contains(string sensor) =>
            sensor is Dial or Setting or Persona || sensor.StartsWith(CostsPrefix, StringComparison.Ordinal);

        /// <summary>
        /// The valid names in an inspector list, which may contain blank, duplicate or invalid entries.
        /// </summary>
        public static string[] GetValidCostNames(IEnumerable<string> entries) =>
            NormalizeNames(entries).Where(IsValidName).ToArray();

        /// <summary>An error message for the first invalid cost name, or null.</summary>
        public static string FindCostNameError(IEnumerable<string> entries) =>
            NormalizeNames(entries).FirstOrDefault(name => !IsValidName(name)) is string invalidName
                ? $"\"{invalidName}\" cannot name a cost. Use A to Z, digits and _, and start with a letter."
                : null;

        static IEnumerable<string> NormalizeNames(IEnumerable<string> entries) =>
            entries.Where(name => !string.IsNullOrWhiteSpace(name)).Select(name => name.Trim()).Distinct();

        static bool IsValidName(string name) => Regex.IsMatch(name, "^[A-Za-z][A-Za-z0-9_]*$");
    }
}
