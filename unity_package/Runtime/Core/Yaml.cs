using System.Globalization;
using System.Text.RegularExpressions;

namespace AbcRl
{
    /// <summary>Formats scalars for PyYAML, independently of the editor's locale.</summary>
    static class Yaml
    {
        /// <summary>
        /// Seven significant digits, as in a float. PyYAML requires a decimal point before an exponent.
        /// </summary>
        public static string FormatNumber(double value) =>
            Regex.Replace(value.ToString("G7", CultureInfo.InvariantCulture), @"^(-?\d+)E", "$1.0E");

        /// <summary>
        /// Quotes the text and escapes it to ASCII, which decodes identically in every default encoding.
        /// </summary>
        public static string QuoteString(string text) =>
            "\"" + Regex.Replace(text, @"[\uD800-\uDBFF][\uDC00-\uDFFF]|[^ -~]|[""\\]", EscapeCharacter) + "\"";

        /// <summary>
        /// ASCII JSON is valid YAML, except for its surrogate pairs, which this converts to \U escapes.
        /// </summary>
        public static string FromJson(string json) => Regex.Replace(
            json, @"\\\\|(\\u[dD][89abAB]..\\u....)",
            escape => escape.Groups[1].Success ? QuoteString(Regex.Unescape(escape.Value)).Trim('"') : escape.Value);

        static string EscapeCharacter(Match character) => $"\\U{char.ConvertToUtf32(character.Value, 0):X8}";
    }
}
