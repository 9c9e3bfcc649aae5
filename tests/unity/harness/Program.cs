// Python calls the static methods of the classes in Commands, one line of JSON each way.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.Json.Serialization;
using System.Text.Json.Serialization.Metadata;
using Unity.MLAgents.Actuators;

static class Program
{
    static readonly Type[] Commands =
        { typeof(Project), typeof(Bots), typeof(Inspector), typeof(Prefabs), typeof(Sample) };

    public static readonly JsonSerializerOptions Json =
        new()
        {
            IncludeFields = true,
            NumberHandling = JsonNumberHandling.AllowNamedFloatingPointLiterals,
            Converters = { new JsonStringEnumConverter() },
        };

    // JsonUtility sees fields only, and leaves those that the text lacks as they were made.
    static readonly JsonSerializerOptions UnityJson = new()
    {
        IncludeFields = true,
        TypeInfoResolver = new DefaultJsonTypeInfoResolver().WithAddedModifier(type =>
        {
            foreach (var member in type.Properties.Where(member => member.AttributeProvider is not FieldInfo).ToArray())
                type.Properties.Remove(member);
        }),
    };

    static void Main()
    {
        UnityEngine.JsonUtility.Write = value => JsonSerializer.Serialize(value, UnityJson);
        UnityEngine.JsonUtility.Read = ReadAsUnity;
        Unity.MLAgents.Academy.SelectActions = RequestActionsFromPython;
        while (Console.ReadLine() is string line)
        {
            try { Send(new { result = Call(JsonNode.Parse(line).AsArray()) }); }
            catch (Exception error) { Send(new { error = error.GetBaseException().ToString() }); }
        }
    }

    static object Call(JsonArray call)
    {
        var method = Commands.Select(type => type.GetMethod((string)call[0])).Single(found => found != null);
        return method.Invoke(null, method.GetParameters().Select(parameter => parameter.Position + 1 < call.Count
            ? call[parameter.Position + 1].Deserialize(parameter.ParameterType, Json)
            : parameter.DefaultValue).ToArray());
    }

    static ActionBuffers[] RequestActionsFromPython(List<float[][]> observations)
    {
        Send(new { observations });
        return JsonSerializer.Deserialize<Actions[]>(Console.ReadLine())
            ?.Select(actions => new ActionBuffers(actions.continuous, actions.discrete)).ToArray();
    }

    static object ReadAsUnity(string json, Type type)
    {
        try { return JsonSerializer.Deserialize(json, type, UnityJson); }
        catch (JsonException error) { throw new ArgumentException($"JSON parse error: {error.Message}"); }
    }

    static void Send(object message) => Console.WriteLine(JsonSerializer.Serialize(message, Json));

    record Actions(float[] continuous, int[] discrete);
}
