using System.Collections.Generic;
using System.Text.RegularExpressions;

namespace AbcRl
{
    /// <summary>Reads JSON objects with user-defined keys, which JsonUtility cannot deserialize.</summary>
    static class Json
    {
        static readonly Regex TokenPattern = new Regex(@"""(?:[^""\\]|\\.)*""|[{}\[\]:,]");

        /// <summary>An object's members as raw JSON values. Keys are unquoted but not unescaped.</summary>
        public static Dictionary<string, string> GetMembers(string json)
        {
            var members = new Dictionary<string, string>();
            int depth = 0, start = 0;
            string key = null;
            foreach (Match token in TokenPattern.Matches(json ?? ""))
            {
                var symbol = token.Value[0];
                if (depth == 1 && symbol == '"') key ??= token.Value.Substring(1, token.Length - 2);
                if (depth == 1 && symbol == ':') start = token.Index + 1;
                if (depth == 1 && key != null && (symbol == ',' || symbol == '}'))
                    (members[key], key) = (json.Substring(start, token.Index - start).Trim(), null);
                if (symbol == '{' || symbol == '[') depth++;
                if (symbol == '}' || symbol == ']') depth--;
            }
            return members;
        }

        /// <summary>One member as JSON, or null.</summary>
        public static string GetMember(string json, string key) =>
            GetMembers(json).TryGetValue(key, out var text) ? text : null;
    }
}
